"""Encrypting files with sops, and a Secret to encrypt."""

import re
from pathlib import Path

from rig.files import Content, write_tree
from rig.objects import manifest
from rig.process import run
from rig.tools import tool

PASSWORD = "correct-horse-battery"
SECRET = manifest("v1", "Secret", "login", {"stringData": {"password": PASSWORD}})
ONLY_DATA = "--encrypted-regex=^(data|stringData)$"


class Sops:
    """Runs sops in `folder`, with an age key that is kept there."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.key_file = folder, folder / "key.txt"
        if not self.key_file.exists():
            run(tool("age-keygen"), "--output", self.key_file)
        self.key = self.key_file.read_text()
        self.environment = {"SOPS_AGE_KEY_FILE": str(self.key_file)}

    def __call__(self, verb: str, name: str, content: Content, *flags: str) -> str:
        file = write_tree(self.folder, {name: content}) / name
        recipient = ["--age", re.findall(r"age1\w+", self.key)[0]] if verb == "--encrypt" else []
        env = self.environment | {"HOME": str(self.folder)}
        return run(tool("sops"), verb, *recipient, *flags, file, env=env, cwd=self.folder).stdout

    def encrypt(self, name: str, content: Content, *flags: str) -> str:
        return self("--encrypt", name, content, *flags)
