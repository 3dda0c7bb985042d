- why: A tunnel's trial now gives the CPU time that a gigabit costs.
  tables: [vpn.csv, vpn-summary.csv, openvpn.csv, openvpn-summary.csv]
  rows: {metric: "cpu_per_gbit_*"}
- why: RADIUS now gives its lost requests as a share too.
  tables: [radius.csv, radius-summary.csv]
  rows: {metric: loss}
