"""Another package, with plug-ins for hogd, as pip would have installed it."""

import os


def install_package(folder, source, **groups):
    """`groups` maps outputs, rules or detectors to {name: attribute}. Gives the environment that finds it."""
    (folder / "outside.py").write_text(source)
    (metadata := folder / "outside-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1.0\n")
    with (metadata / "entry_points.txt").open("w") as file:
        for group, points in groups.items():
            print(f"[hogd.{group}]", file=file)
            file.writelines(f"{name} = outside:{attribute}\n" for name, attribute in points.items())
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
