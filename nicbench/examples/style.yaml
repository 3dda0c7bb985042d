# The figures' settings. After a change, `nicbench run figures` redraws and measures nothing.

# preset: ieee              # a column of ieee, acm or usenix; ieee-wide and so on span both
# figure_width: 8.5cm       # these three override the preset
# font_size: 8
# font: serif               # sans, serif, or the name of an installed font
# labels: {server: Xeon, bf2: BlueField-2}
# device_order: [bf2, server]
# colours: {server: "#0173b2", bf2: orange}
# greyscale: true
# small_print: caption      # and not on the image
# figures:
#   fig2a-aes-256-gcm: {points: {size: [1k, 16k]}, y: [0, 5]}
