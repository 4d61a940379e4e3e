# The set-up of the GIL paper (Ding, Pervaiz, Carbin and Hoffmann, 2021) on your own cluster: a server and
# four workers, a HiBench workload, its 20 Spark options, and GIL+ maximising throughput.
#
# Fill in the hosts and the path, then:
#   sparktune check examples/hibench-gil+.yaml
#   sparktune tune examples/hibench-gil+.yaml --out studies/nweight

target:
  ssh: hibench@server                           # user@host, or a Host of ~/.ssh/config
  workers: [worker1, worker2, worker3, worker4] # GIL+ learns from their counters
  # The master and Spark's folder come from HiBench's conf/spark.conf.

workload:
  hibench: nweight   # or wordcount, terasort, als, bayes, kmeans, lr, linear, rf, pagerank
  home: /opt/HiBench
  scale: large       # runs should take minutes, or start-up is most of what is measured
  timeout: 1h

space: paper         # asks for up to 18g for each executor and 12g for the driver
objective: throughput
strategy: gil+
budget: 30           # the paper spent 200 or 400 runs
max_time: 12h

# The paper starts from runs made on other hardware. To do the same, name an earlier study:
# prior: [../studies/nweight-old-cluster]
