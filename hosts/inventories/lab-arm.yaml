# The lab, with an Arm card that QEMU emulates. It shows function, not speed.
format: 1
lab: true
nics:
  nic: {profile: emulated-arm}
