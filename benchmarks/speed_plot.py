"""`python -m benchmarks.speed_plot` draws docs/speed.svg from the rows of docs/speed.md that have a floor."""

import re

import vl_convert

from tests.servers import ROOT

ROW = re.compile(r"^\| (.+) \| .+ \| (.+): .+ \| ([\d,.]+) \| ≥ ([\d.]+).*\|$", re.MULTILINE)


def main() -> None:
    rows = [
        {"work": f"{work} / {peer}", "ratio": float(ratio.replace(",", "")), "target": float(target)}
        for work, peer, ratio, target in ROW.findall((ROOT / "docs" / "speed.md").read_text())
    ]
    axis = {"type": "quantitative", "scale": {"type": "log"}, "title": "Times faster than the peer (dot), and target"}
    axis["axis"] = {"values": [1, 10, 100, 1000]}
    spec = {
        "data": {"values": rows},
        "width": 340,
        "encoding": {"y": {"field": "work", "sort": None, "title": None, "axis": {"labelLimit": 700}}},
        "layer": [
            {
                "mark": {"type": "tick", "color": "black", "thickness": 2},
                "encoding": {"x": {"field": "target", **axis}},
            },
            {"mark": {"type": "circle", "size": 60, "opacity": 1}, "encoding": {"x": {"field": "ratio", **axis}}},
        ],
    }
    (ROOT / "docs" / "speed.svg").write_text(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


if __name__ == "__main__":
    main()
