# A policy for `sparktune run --fleet`. Every key is optional. See docs/fleet-tuning.md.
objective: cost
least_saving: 20              # a month, in the prices' currency. A job that would save less is left alone.

fleet:
  include: {queues: [etl, reports]}
  exclude: {users: [finance]}
  experiments_a_day: 25

production:
  ceilings: {spark.executor.memory: 24g, spark.driver.memory: 16g}
  quiet_days: [last, 1]
  require_approval: false

jobs:                         # the first name that matches counts
  billing-*: {tune: false}
  sales-export: {repeatable: true}
  sessions:
    production: {require_approval: true, ceilings: {spark.executor.memory: 48g}}
