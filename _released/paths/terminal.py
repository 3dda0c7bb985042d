"""A run now ends with the sentences of answer.csv."""

MODULES = {"analysis.advice_terminal": "_released.advice_terminal"}
