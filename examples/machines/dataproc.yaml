# The prices here are made up. Put in what you pay for an hour of each, with Dataproc's own charge and its disks.
currency: USD
node: n2-standard-8    # the type of the workers
driver: n2-standard-4  # that of the master
node_start: 2m         # until a new worker runs an executor
machines:
  # for_spark is the type's yarn.nodemanager.resource.memory-mb.
  n2-standard-4: {cores: 4, memory: 16g, for_spark: 13g, hour: 0.25}
  n2-standard-8: {cores: 8, memory: 32g, for_spark: 26g, hour: 0.50}
  n2-highmem-8: {cores: 8, memory: 64g, for_spark: 52g, hour: 0.65}
