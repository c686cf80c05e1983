"""The code blocks of the manual, and a shell in which a reader would type them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from rig.capstan import Capstan
from rig.files import ROOT
from rig.process import Result, free_port, run
from rig.tools import tool

PAGES = sorted(str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PRELUDE = """
# Exit status 1 is a finding, and a command that serves or watches is ended once it has had time to fail.
capstan() {
  case " $* " in
    *" serve "* | *" --watch "* | " controller "*) timeout -s KILL 2 "$CAPSTAN_BIN" "$@" || [ $? -eq 137 ] ;;
    " plan "* | " diff "* | " inspect "*) "$CAPSTAN_BIN" "$@" || [ $? -eq 1 ] ;;
    *) "$CAPSTAN_BIN" "$@" ;;
  esac
}
"""


@dataclass(frozen=True)
class Block:
    language: str
    text: str


def blocks(page: str) -> list[Block]:
    """The blocks of a page."""
    found = re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [Block(language, text) for language, text in found]


def matches(shown: str, printed: str) -> bool:
    """Whether a text of the manual stands for `printed`. `…` is any text, and the width of a gap does not count."""
    pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in shown.split("…"))
    return re.fullmatch(pattern, printed.strip(), re.DOTALL) is not None


class Reader:
    """Goes through the blocks of a page in `folder`. `stand_ins` replace the manual's made-up names and addresses."""

    def __init__(self, page: str, capstan: Capstan, folder: Path, stand_ins: dict[str, str]) -> None:
        self.left, self.capstan, self.folder, self.stand_ins = blocks(page), capstan, folder, stand_ins
        self.env: dict[str, str] = {}

    def take(self, language: str) -> str:
        """The next block, which must be in this language."""
        block = self.left.pop(0)
        assert block.language == language, block
        return self.adapt(block.text)

    def skip(self, *words: str) -> None:
        """Passes a block for each of `words`, which it must hold."""
        for word in words:
            assert word in self.left.pop(0).text

    def adapt(self, text: str) -> str:
        made_up = "|".join(map(re.escape, sorted(self.stand_ins, key=len, reverse=True)))
        return re.sub(made_up, lambda found: self.stand_ins[found[0]], text)

    def run(self, count: int = 1) -> str:
        """Runs the next blocks of shell commands, and gives their output."""
        return "".join(self.shell(self.take("sh")).output for _ in range(count))

    def session(self) -> list[tuple[str, str]]:
        """Runs the next console block. Gives what is shown after each command, and what it printed."""
        steps = [step.partition("\n") for step in f"\n{self.take('console')}".split("\n$ ")[1:]]
        return [(shown.strip(), self.shell(command).stdout.strip()) for command, _, shown in steps]

    def follow(self) -> None:
        """Runs the next console block. A command must print what is shown after it, where `…` is any text."""
        for shown, printed in self.session():
            assert not shown or matches(shown, printed), f"{printed}\nis not\n{shown}"

    def shell(self, script: str) -> Result:
        hosts = re.findall(r"\w+://([^/\s:'\"]+)", script)
        assert set(hosts) <= {"127.0.0.1", "localhost"}, f"{script} needs a stand-in"
        folders = [str(tool(name).parent) for name in ("kubectl", "kustomize", "helm", "grpcurl")]
        closed = f"http://127.0.0.1:{free_port()}"
        env = {"PATH": ":".join([*folders, os.environ["PATH"]]), "CAPSTAN_BIN": str(self.capstan.binary)}
        env |= {"https_proxy": closed, "http_proxy": closed, "no_proxy": "127.0.0.1,localhost"}
        env = self.capstan.environment(env | self.env)
        return run("bash", "-euo", "pipefail", "-c", PRELUDE + script, env=env, cwd=self.folder)
