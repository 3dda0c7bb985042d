"""IPsec tunnels from the clients to the device: strongSwan, ping and iperf3.

These make a trial `invalid`:

- No ping was answered, one was answered twice, or fewer were sent than asked. There is no round
  trip, or it is another host's. Partial loss is a result.
- iperf3 reports another flow, or one under 90% of its time, or over 110% and 2 s (more on a slow
  host). The label would be wrong, or it was cut off or stalled.
- A tunnel's child SA is not `INSTALLED`, or was replaced. IKE stays `ESTABLISHED` when its child
  fails.
- The negotiated cipher, key size, integrity or ESN is not the proposal's. The label would be wrong.
- Either end's SA counted less than arrived. Traffic went beside the tunnel. With several
  tunnels, that holds for each SA against what arrived from its own address.
- Nothing arrived through one of several tunnels, though an even share was 20 packets or more. The
  label would be wrong. With a smaller share the flow was too short to tell, which is a caveat.
- With `imix`, a size's share of the datagrams sent is more than 1% off 7:4:1, or the receiver's
  bytes are no whole number of datagrams of that size. Loss that changes the mix is a caveat.
- With no offload, an accelerator encrypted: an OpenSSL module in charon, or its driver in
  `/proc/crypto`. It would not be software. A driver that nicbench does not know gets a warning.
- With no offload, the module `esp4_offload` or `esp6_offload` has been loaded since the device was
  examined. It speeds up software too, so an offloaded trial that loads it also unloads it.
- The device's SAs are not all in the asked offload mode, `none` included. One direction can be
  offloaded alone.
- The profile's offload counter did not grow. The card shows no use.
- Where traffic is plain: an IPsec policy covers it, a route moved or led into a tunnel, or an
  interface counted less than the flow. It was encrypted, or went another way.
- Gateway: the server's route to the client is not by the card. It would not have crossed the card.

Several tunnels and `imix` are sent by `tools/iperf3/generator.py`, since iperf3's own client has one
address and one size. `tools/tunnels/layout.py` says which addresses each tunnel gets, and why.

The key is made for each run, and only root can read it. Keys in `ip xfrm state` are filtered out on
the host. iperf3 listens on one address. charon cannot, but drops what is not for the data
interface.

Under Debian's and Ubuntu's AppArmor profiles, and before strongSwan 5.7.2, charon and swanctl find
our files at their usual paths, in a private mount namespace. SELinux has not been tried.
"""
