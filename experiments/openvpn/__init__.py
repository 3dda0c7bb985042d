"""An OpenVPN tunnel under the load of `vpn`.

Beside the checks of ping and iperf3, a trial is `invalid` if the device's log names another cipher
for the data channel, since OpenVPN negotiates it, or if the device counted fewer bytes than arrived,
since traffic then went beside the tunnel.
"""
