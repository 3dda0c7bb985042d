title: Emulated Arm card
run_on_hardware: false
notes: >-
  No card: two Cortex-A72 cores that QEMU emulates, with Debian 11. It shows function, not speed.
  Its numbers tell nothing about real cards.
emulated: true
management_interfaces: [tmfifo_net0]
