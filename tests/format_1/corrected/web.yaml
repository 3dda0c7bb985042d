- why: An HTTPS trial now gives a request's whole time, and its cost in CPU time.
  tables: [https.csv, https-summary.csv]
  rows: {metric: "request_time"}
- why: The same.
  tables: [https.csv, https-summary.csv]
  rows: {metric: "cpu_per_request_*"}
- why: A latency of wrk's that breaks Little's law gets a warning.
  tables: [checks.csv]
  rows: {check: littles-law}
- why: >
    The released study varies the connections and the curve, which are now factors. Its advice names
    them, since they tell its workloads apart.
  tables: [advice.csv]
  rows: {experiment: https, device: slow}
- why: The same, for its other card.
  tables: [advice.csv]
  rows: {experiment: https, device: twin}
