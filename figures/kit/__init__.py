"""The layer that draws figures. It knows no experiment.

A figure module declares `items`. For a plot, `points` reads the run's tables, `series` groups the
points, `plot` lays out the page with its `scales` and `notes`, and `panel` draws on each pair of
axes. `page` draws tables and drawings, and `build` writes the files.

`figures/<experiment>.json` and `figures/overview.json` list their `items` in order. A build first
removes the files that its last build made, and no others.

- `name`, `kind`: `kind` is `plot`, `drawing` or `table`.
- `paper_item`: Such as `Figure 2a`, or empty.
- `caption`: What the item shows. It states no result.
- `notes`: The small print, which is also on the image or in the caption.
- `empty`: True if it shows no valid measurement.
- `width_in`, `height_in`: The image's size.
- `files`: Paths in the run folder, by `pdf`, `svg`, `png`, `tex` and `csv`. A table adds `table`:
  its cells as text, in `tables/`.
- `columns`, `align`: For a table: the columns to typeset, and `l`, `c` or `r` for each.

A plot's CSV has a row for each point, with or without a value.

- The summary's keys, `metric`, `unit`, `n`, `mean`, `low`, `high`: As in
  `<experiment>-summary.csv`, in its units.
- `status`, `reason`, `caveat`: `ok`, `published`, or why there is no value; why trials were left
  out; the † warning. `at_least` is true for a lower bound, which is marked ≥.
- `panel`, `legend`: The panel's title, and the series' name.
- `x_fraction`, `y_fraction`: The marker, the bar's top or the mark of a missing value, as fractions
  of the image from its left and top.
- `trials`, `left_out`: The trials in the mean, and those not in it, separated by spaces. Each is
  `raw/<trial>.json`.
- `source`: The citation of a published value.
"""
