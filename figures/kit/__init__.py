"""How anything is drawn. It knows no experiment."""
