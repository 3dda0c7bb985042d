- why: >
    Ratios are paired by block, verdicts hold for a NIC's whole table, and an unfair comparison
    gets none. The ratios and intervals of imported logs are as they were.
  tables: [advice.csv]
  columns: [advice, ratio, low, high, flip, flip_low, flip_high, note, flags,
            accelerator_effect, accelerator_ratio, accelerator_low, accelerator_high]
- why: A side that does not scale with its workers gets a warning.
  tables: [checks.csv]
  rows: {check: no-scaling}
- why: Claims that rest on such a side name that warning. Their results are the same.
  tables: [claims.csv]
  columns: [flags, note]
- why: The interval of a quantity that cannot be negative ends at zero.
  tables: ["*-summary.csv"]
  columns: [low]
