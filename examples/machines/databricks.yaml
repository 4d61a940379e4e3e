# The prices here are made up. Put in what you pay for an hour of each, with its DBUs.
# A log names its worker and driver types, and Databricks sizes the executors.
currency: USD
machines:
  m6gd.xlarge: {cores: 4, memory: 16g, hour: 0.30}
  m6gd.2xlarge: {cores: 8, memory: 32g, hour: 0.60}
  r6gd.2xlarge: {cores: 8, memory: 64g, hour: 0.75}
