"""Tables as LaTeX: rounded for print, with each interval beneath its estimate."""

import re

import numpy as np
import pandas as pd

# pandas' own escaping leaves <, > and |, which LaTeX's default font encoding prints as ¡, ¿ and —.
_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: "{" + char + "}" for char in "[*"}  # after a row's \\ they would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
        "\n": " ",
    }
)
_HEADINGS = {
    "n_agents": "$n$",
    "n_min": r"$n_{\min}$",
    "n_max": r"$n_{\max}$",
    "replicates": "$R$",
    "p_better": "P(better)",
    "cvar": "CVaR",
}


def to_latex(table: pd.DataFrame, prob: float) -> str:
    """Return a booktabs `tabular`, set compactly, without the columns that are all NaN."""
    frame = table.reset_index().dropna(axis="columns", how="all")
    columns, level = {}, rf"{100 * prob:g}\%"
    for name in frame:
        stem = name.removesuffix("_lb")
        if name.endswith("_ub") or (name != stem and stem in frame):
            continue
        if pd.api.types.is_float_dtype(frame[name]):
            parts = frame.reindex(columns=[stem, f"{stem}_lb", f"{stem}_ub"]).to_numpy(float)
            entries = [_entry(*row) for row in parts]
        else:
            entries = [(_escape(str(value)), "") for value in frame[name]]
        heading = _HEADINGS.get(stem, stem.replace("_", " "))
        if stem == "hdi":
            heading = f"{level} HDI"
        elif f"{stem}_lb" in frame:
            heading = rf"\shortstack[r]{{{heading}\\\scriptsize[{level} CI]}}"
        columns[heading] = [line for entry in entries for line in entry]
    alignment = "".join("l" if name in ("learner", "baseline") else "r" for name in columns)
    lines = pd.DataFrame(columns)
    lines = lines[(lines != "").any(axis="columns")]
    tabular = lines.to_latex(index=False, escape=False, column_format=alignment)
    return "{\\footnotesize\\setlength{\\tabcolsep}{3pt}%\n" + tabular.rstrip() + "}\n"


def _escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))


def _entry(value: float, low: float, high: float) -> tuple[str, str]:
    """Format a cell's two lines to two digits of the interval's width, a lone value to three."""
    scale = high - low if high > low else np.nanmax(np.abs([value, low, 0])) / 10
    decimals = int(np.clip(1 - np.floor(np.log10(scale)), 0, 6)) if 1e-9 < scale < np.inf else 2
    interval = "" if np.isnan(low) else rf"\scriptsize$[{low:z.{decimals}f}, {high:z.{decimals}f}]$"
    if np.isnan(value):
        return interval or "--", ""
    return f"${value:z.{decimals}f}$", interval
