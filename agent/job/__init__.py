"""A job's history, and each question about it. Pure: no files, clock or runner.

| Question                                | Module         |
|-----------------------------------------|----------------|
| What is a run?                          | `run`          |
| What is in force, or awaits approval?   | `history`      |
| What would the user's settings take?    | `baseline`     |
| What did tuning save, and spend?        | `savings`      |
| And in each month?                      | `months`       |
| Did an experiment do as predicted?      | `rule_results` |
| Is a run that died run again?           | `retry`        |
| Whose fault was a failure?              | `failures`     |
| How low may a heap go?                  | `heaps`        |
| Has the job changed?                    | `drift`        |
| What does today's production run get?   | `day.decision` |
| What does a night of extra runs do?     | `night.checks` |
"""
