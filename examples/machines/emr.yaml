# The prices here are made up. Put in what you pay for an hour of each, with EMR's own charge and its disks.
currency: USD
node: m5.2xlarge       # the type of the core and task nodes
driver: m5.xlarge      # that of the primary node
autoscaling: false     # true under managed scaling
machines:
  # for_spark is the type's yarn.nodemanager.resource.memory-mb.
  m5.xlarge: {cores: 4, memory: 16g, for_spark: 12g, hour: 0.25}
  m5.2xlarge: {cores: 8, memory: 32g, for_spark: 24g, hour: 0.50}
  c5.2xlarge: {cores: 8, memory: 16g, for_spark: 12g, hour: 0.45}
  r5.2xlarge: {cores: 8, memory: 64g, for_spark: 56g, hour: 0.65}
