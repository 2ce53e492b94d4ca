"""Has Python load given text in place of some source files, which stay as they are on disk."""

from __future__ import annotations

import ast
import hashlib
import io
import linecache
import marshal
import os
import tokenize
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from _pytest.assertion import rewrite


class Overlay:
    def __init__(self, texts: dict[str, str], scratch: str) -> None:
        self.scratch = scratch
        self.texts: dict[str, str] = {}
        # The keys of `texts` that an import has used.
        self.loaded: set[str] = set()
        self._keys: dict[str, str] = {}
        self._installed = False
        self.show(texts)

    def show(self, texts: dict[str, str]) -> None:
        """From now on. Modules that have already loaded stay as they are."""
        if texts == self.texts:
            return
        self.loaded -= self.changed_by(texts)
        self.texts, self._keys = texts, {os.path.realpath(key): key for key in texts}
        for file, entry in list(linecache.cache.items()):
            # The others are generated code, which cannot be read again.
            if len(entry) == 1 or entry[1] is not None:
                del linecache.cache[file]
        if not self._installed:
            self._install()

    def changed_by(self, texts: dict[str, str]) -> set[str]:
        return {key for key in {*texts, *self.texts} if texts.get(key) != self.texts.get(key)}

    def _key(self, file: Any) -> str | None:
        is_path = self._keys and isinstance(file, (str, os.PathLike))
        return self._keys.get(os.path.realpath(file)) if is_path else None

    def _install(self) -> None:
        """Both loaders are overruled before they look for bytecode, so none is read or written."""
        self._installed = True
        hook: Any = rewrite.AssertionRewritingHook
        get_code, exec_module, open_source = SourceFileLoader.get_code, hook.exec_module, tokenize.open

        def get_overlaid_code(loader: Any, name: str) -> CodeType | None:
            key = self._key(loader.path)
            return self._code(key, loader.path, None) if key else get_code(loader, name)

        def exec_overlaid_module(loader: Any, module: Any) -> None:
            file = module.__spec__.origin
            if key := self._key(file):
                loader._rewritten_names[module.__name__] = Path(file)
                exec(self._code(key, file, loader.config), vars(module))
            else:
                exec_module(loader, module)

        def open_overlaid_source(file: Any) -> Any:
            key = self._key(file)
            return io.StringIO(self._text(key), newline=None) if key else open_source(file)

        SourceFileLoader.get_code = get_overlaid_code  # type: ignore[method-assign,assignment]
        hook.exec_module = exec_overlaid_module
        # Tracebacks and `inspect` read source through this.
        tokenize.open = open_overlaid_source  # type: ignore[assignment]

    def _text(self, key: str) -> str:
        return self.texts[key].removeprefix("\ufeff")

    def _code(self, key: str, file: str, config: Any) -> CodeType:
        """With pytest's `config`, asserts are rewritten. That is slow, so it is kept for later forks."""
        text = self._text(key)
        digest = hashlib.blake2s(ascii((file, text, config is None)).encode()).hexdigest()
        cache = Path(self.scratch, f"{digest}.code")
        code: CodeType
        try:
            code = marshal.loads(cache.read_bytes())
        except (OSError, EOFError, ValueError):
            tree = ast.parse(text, file)
            if config is not None:
                rewrite.rewrite_asserts(tree, text.encode(), file, config)
            code = compile(tree, file, "exec", dont_inherit=True)
            cache.write_bytes(marshal.dumps(code))
        self.loaded.add(key)
        return code
