like: bluefield-2
title: NVIDIA BlueField-3, Arm side
run_on_hardware: false
notes: >-
  Not run on the card. It has the drivers and libraries of BlueField-2, whose profile gives the
  sources. SuperNIC models ship in NIC mode, with their Arm cores off (NVIDIA's "BlueField Modes
  of Operation").
