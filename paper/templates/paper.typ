// The paper's layout. Its words and numbers all arrive as data: see paper/document.py.
#let data = json(bytes(sys.inputs.content))
#let front = data.front
#let column = data.column_in * 1in
#let gutter = 0.25in
#let full = 2 * column + gutter
#let size = data.text_pt * 1pt
#let muted = luma(75)
#let tones = ("offload": rgb("#00623f"), "differs": rgb("#a33500"))

#set document(title: front.title, author: data.authors, date: none)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: size, lang: "en")
#set par(justify: true, leading: 0.52em, spacing: 0.75em)
#set columns(gutter: gutter)
#set place(clearance: 1.3em)
#set page(
  paper: "us-letter",
  columns: 2,
  margin: (x: (8.5in - full) / 2, top: 0.62in, bottom: 0.72in),
  footer: context text(0.75em, fill: muted, grid(
    columns: (1fr, auto),
    column-gutter: 2em,
    front.origin, counter(page).display(),
  )),
)
#set heading(numbering: "1")
#show heading: set text(size: 1.15 * size)
#show heading: set block(above: 1.3em, below: 0.7em)
// Units and abbreviations stay in one piece.
#show regex("[A-Za-z]*[A-Z]{3,}[a-z]*"): set text(hyphenate: false)
#show regex("[A-Za-z]+/(s|host)\b"): box
// A word too long for its cell may break anywhere.
#show regex("[^\s\u{200b}]{28,}"): it => it.text.clusters().join("\u{200b}")

#let paragraph(it) = par({
  if it.lead != "" { strong(it.lead) + " " }
  for part in it.parts {
    if type(part) == str { part } else {
      let number = data.numbers.at(part.name).replace(" ", "\u{a0}")
      link(label(part.name), if part.text == "" { number } else { part.text })
    }
  }
})

#let caption(it) = align(left, text(0.9 * size)[
  #metadata(none)#label(it.name)#strong(data.numbers.at(it.name) + ".") #it.caption
])

// At the top of a page, a float would come before those that were cited earlier.
#let across(body, side: bottom) = place(side + center, float: true, scope: "parent", body)

#let picture(it) = {
  let wide = it.width_in * 1in > column + 1pt
  let fit = calc.min(1, full / (it.width_in * 1in), 8in / (it.height_in * 1in))
  let body = block(breakable: false, width: 100%, above: 1.1em, below: 1.1em, {
    let file = "/" + it.folder + "/" + it.name + ".pdf"
    align(center, image(file, width: fit * it.width_in * 1in, alt: it.caption))
    v(-0.3em)
    caption(it)
  })
  if wide { across(body) } else { body }
}

#let cell(it) = {
  let colour = tones.at(it.tone, default: black)
  text(fill: colour, weight: if it.tone in tones { "bold" } else { "regular" }, it.text)
  if it.text == "" { h(1em) + it.detail } else if it.detail != "" {
    linebreak() + text(0.9em, fill: muted, it.detail)
  }
}

#let tabular(it) = {
  let letters = it.align.clusters()
  let count = letters.len()
  // A table without running text is spread over the width by its gaps.
  let gaps = if "p" in letters { 0pt } else { 1fr }
  let sides = (l: left, p: left, c: center, r: right)
  let ruled = it.rows.any(row => row.cells.any(each => each.detail != ""))
  block(sticky: true, below: 0.6em, width: 100%, caption(it))
  set text(0.8 * size, hyphenate: false)
  set par(justify: false, leading: 0.42em)
  block(above: 0pt, below: 0.6em, width: 100%, table(
    columns: letters.map(letter => if letter == "p" { 1fr } else { auto }),
    column-gutter: gaps,
    align: letters.map(letter => sides.at(letter) + top),
    inset: (x: 0.45em, y: 0.32em),
    stroke: none,
    table.header(
      table.hline(stroke: 0.7pt),
      ..it.columns.map(name => table.cell(inset: (y: 0.45em), strong(name))),
      table.hline(stroke: 0.4pt),
    ),
    ..for row in it.rows {
      if ruled and row.group == "" and row.cells.first().text != "" {
        (table.hline(stroke: 0.3pt + luma(200)),)
      }
      if row.group != "" {
        let heading = table.cell(colspan: count, align: left, fill: luma(238), emph(row.group))
        (table.header(level: 2, heading),)
      }
      if row.cells.slice(1).all(each => each.text == "") {
        (table.cell(colspan: count, breakable: false, cell(row.cells.first())),)
      } else { row.cells.map(each => table.cell(breakable: false, cell(each))) }
    },
    table.hline(stroke: 0.7pt),
  ))
  set text(0.92em, fill: muted)
  block(breakable: false, width: 100%, above: 0.6em, align(left, [#it.notes.join(" ")]))
}

// A float cannot break, so a wide table that is too tall for one gets pages of its own.
#let listing(it) = context {
  let body = block(width: 100%, above: 1.3em, below: 1.3em, tabular(it))
  let height = measure(body, width: if it.wide { full } else { column }).height
  if not it.wide {
    block(breakable: height > 2.5in, above: 1.3em, below: 1.3em, body)
  } else if height < 8.5in {
    across(body)
  } else { page(columns: 1, body) }
}

#let section(it) = {
  heading(it.title)
  for each in it.blocks {
    (paragraph: paragraph, figure: picture, table: listing).at(each.kind)(each)
  }
}

#across(side: top, block(width: 100%, {
  set par(justify: false)
  text(1.7em, weight: "bold", front.title)
  v(0.1em)
  text(1.25em, front.subtitle)
  v(0em)
  if data.authors != () { text(1.15em, data.authors.join(", ")) + v(0em) }
  text(fill: muted, front.byline)
  for notice in data.notices {
    block(width: 86%, stroke: 0.6pt, inset: 0.7em, above: 1.1em, notice)
  }
  block(width: 86%, above: 1.2em, align(left, par(justify: true)[*Abstract.* #front.abstract]))
}))

#for each in data.body { section(each) }

#if data.references.len() > 0 {
  heading(numbering: none)[References]
  text(0.9em, enum(numbering: "[1]", ..data.references))
}

#counter(heading).update(0)
#set heading(numbering: "A")
#for each in data.appendix { pagebreak() + section(each) }
