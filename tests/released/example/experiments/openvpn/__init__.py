"""An OpenVPN tunnel under the load of `vpn`: the example of docs/adding-an-experiment.md."""
