like: generic
title: Marvell LiquidIO III
run_on_hardware: false
notes: >-
  Not run on the card. A catalogue entry: it sets up no accelerator, so it measures software
  cryptography on the Arm cores.
  The source is the survey that data/cards.yaml cites.
catalogue: liquidio-3
