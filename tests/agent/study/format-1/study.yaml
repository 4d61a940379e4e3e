target:
  ssh: etl@edge1
  transport: openssh
  port: 2222
  identity_file: keys/etl
  known_hosts: keys/known_hosts
  master: yarn
  spark_home: /opt/spark
  workers: [node1, node2]
  env: {TZ: UTC}
workload:
  submit: [etl.py, "{date}", "/scratch/{trial}"]
  repeatable: true
  before: kinit -R
  after: hadoop fs -rm -r /scratch/{trial}
  verify: ./checksum.sh {trial}
  input_size: hadoop fs -du -s /data/{date}
  timeout: 45m
space:
  spark.executor.memory: {low: 2g, high: 16g, step: 2g, default: 4g}
  spark.sql.shuffle.partitions: {low: 8, high: 2000, log: true}
  spark.io.compression.codec: {choices: [lz4, zstd]}
fixed: {spark.yarn.queue: etl}
objective: cost
limits: {time: 20m}
prices: {core_hour: 0.05, gb_hour: 0.004}
budget: 25
max_time: 6h
strategy: gil+
seed: 4
prior: [march/, {path: runs.csv, column: seconds, direction: minimize}]
nightly: {budget: 14, deadline: "05:30", min_gain: 8%, notify: ./page.sh}
