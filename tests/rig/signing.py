"""Keys that sign: git's by SSH, and cosign's."""

from collections.abc import Mapping
from pathlib import Path

from rig.files import Content
from rig.hosting import Host
from rig.process import Argument, Result, run
from rig.tools import tool


class Committer:
    """Someone with an SSH key, whose public half is in the file `public`."""

    def __init__(self, file: Path, kind: str = "ed25519") -> None:
        run("ssh-keygen", "-q", "-t", kind, "-N", "", "-C", file.name, "-f", file)
        self.file, self.public = file, file.with_suffix(".pub")
        self.fingerprint = run("ssh-keygen", "-l", "-f", self.public).stdout.split()[1]

    def commit(self, host: Host, repository: str, files: Mapping[str, Content]) -> str:
        """Add a signed commit to the branch main, which never is at an unsigned one meanwhile."""
        settings = {"gpg.format": "ssh", "user.signingKey": str(self.file), "commit.gpgSign": "true"}
        return host.commit(repository, files, settings=settings)


class Cosign:
    """cosign with a key of its own, and with no transparency log. Run it in a network that leads nowhere."""

    def __init__(self, folder: Path, environment: Mapping[str, str], imported: Path | None = None) -> None:
        folder.mkdir()
        self.folder, self.environment, self.public = (
            folder,
            {**environment, "COSIGN_PASSWORD": ""},
            folder / "cosign.pub",
        )
        self(
            *(["import-key-pair", "--key", imported] if imported else ["generate-key-pair"]),
            "--output-key-prefix=cosign",
        )

    def __call__(self, *arguments: Argument) -> Result:
        return run(tool("cosign"), *arguments, env=self.environment, cwd=self.folder)

    def sign(self, reference: str, bundle: bool, *verb: Argument) -> None:
        """Sign HOST/NAME@DIGEST, in the format of cosign 3 if `bundle`, and else in that of cosign 2."""
        offline = ["--tlog-upload=false", "--use-signing-config=false", f"--new-bundle-format={str(bundle).lower()}"]
        self(*(verb or ["sign"]), "--key=cosign.key", "--yes", *offline, reference)
