import json
import zipfile


def edited(saved, path, change):
    """Copy a model file to `path`, with `change` applied to its JSON document."""
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        change(document := json.loads(old.read("model.json")))
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "model.json" else old.read(name))
    return path
