import json
import zipfile


def edited(saved, path, change, keep_checksum=False):
    """Copy a model file to `path`, with `change` applied to its JSON document.

    Without its checksum, as in format 1, the file is refused only for what it holds.
    """
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        change(document := json.loads(old.read("model.json")))
        if not keep_checksum:
            document.pop("checksum", None)
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "model.json" else old.read(name))
    return path
