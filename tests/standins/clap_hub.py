"""The part of the hub's protocol that its client needs, to serve folders as repositories."""

import json
from urllib.parse import unquote

from huggingface_hub import constants, file_download

from reproduce.io.files import file_sha256


def redirect_hub(monkeypatch, url):
    """Send the requests of the hub's client in this process to `url`."""
    monkeypatch.setattr(constants, "ENDPOINT", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    for module in (constants, file_download):  # its place depends on the client's version
        monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)


class ClapHub:
    def __init__(self):
        self.repos = {}  # name -> commit -> folder. Any branch points at the last commit.
        self.requested = []  # names of files

    def add(self, repo, folder, commit="c" * 40):
        self.repos.setdefault(repo, {})[commit] = folder

    def answer(self, path, body):
        parts = path.split("?")[0].strip("/").removeprefix("api/models/").split("/")
        repo, (action, revision, *names) = "/".join(parts[:2]), [*parts[2:], "", ""][:5]
        if repo not in self.repos:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        commits = self.repos[repo]
        commit = revision if revision in commits else list(commits)[-1]
        files = {each.name: each for each in commits[commit].iterdir()}
        if action == "resolve":
            self.requested.append(unquote(names[0]))
            file = files[self.requested[-1]]
            return 200, {"X-Repo-Commit": commit, "ETag": file_sha256(file)}, file.read_bytes()
        if action == "tree":
            listing = [
                {
                    "type": "file",
                    "path": name,
                    "size": file.stat().st_size,
                    "oid": file_sha256(file),
                }
                for name, file in files.items()
            ]
        else:
            listing = {"id": repo, "sha": commit, "siblings": [{"rfilename": n} for n in files]}
        return 200, {}, json.dumps(listing).encode()
