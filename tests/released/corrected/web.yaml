- why: An HTTPS trial now gives a request's whole time, and its cost in CPU time.
  tables: [https.csv, https-summary.csv]
  rows: {metric: "request_time"}
- why: The same.
  tables: [https.csv, https-summary.csv]
  rows: {metric: "cpu_per_request_*"}
- why: A latency of wrk's that breaks Little's law gets a warning.
  tables: [checks.csv]
  rows: {check: littles-law}
