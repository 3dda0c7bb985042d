# The look of the figures and the paper. After a change, `nicbench run figures paper` builds them
# again, and measures nothing.

# title: "My study"
# authors: [Ada Lovelace, Alan Turing]
# preset: ieee              # a column of ieee, acm or usenix; ieee-wide and so on span both.
#                           # ieee and acm also set the paper's LaTeX class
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
