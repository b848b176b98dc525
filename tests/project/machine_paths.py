"""Finds the paths that a build machine leaves in files that are meant for other machines."""

import re

# Home folders, the workspaces of build services, and the names that mktemp and pytest make up.
# Examples in tests and documents live under /home/user.
BUILD_FOLDERS = [r"/root/", r"/home/(?!user\b)\w", r"/Users/\w", r"/work(space)?/", r"/builds/",
                 r"/tmp/tmp\.?\w{6}", r"/tmp/pytest-of-"]


def machine_paths(content, checkout):
    # A checkout right below the root, such as /src, cannot be told from an example.
    own = [re.escape(f"{checkout}/")] if str(checkout).count("/") > 1 else []
    folders = "|".join(BUILD_FOLDERS + own)
    # In a database, a text follows the column before it directly, so any byte may precede a path.
    is_text = b"\0" not in content
    start = r"(?<![\w.~)}-])" if is_text else ""
    pattern = re.compile(rf"{start}(?:{folders})[\w./-]*".encode())
    return sorted({match.group().decode() for match in pattern.finditer(content)})
