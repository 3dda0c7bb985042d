title: Emulated Arm card
run_on_hardware: false
notes: >-
  No card: a Cortex-A72 core that QEMU emulates, with Debian 11. It shows function, not speed.
  Its numbers tell nothing about real cards.
emulated: true
management_interfaces: [tmfifo_net0]
