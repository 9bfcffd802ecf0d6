"""A lit format in which a file `NAME.each` is one test for each input and target.

Each of its lines `EACH: PATTERN... [BUT STEM...] [ON TARGET...]` adds tests, which are named
`NAME.each/FOLDER-STEM@TARGET` and have %input and %chip. A pattern is relative to the project's root, and must match.
"""

import re
from pathlib import Path

import lit.formats
import lit.Test
import lit.TestRunner


class Case(lit.Test.Test):
    def __init__(self, suite, template, config, name, substitutions):
        super().__init__(suite, (*template, name), config)
        self.substitutions = substitutions

    def getSourcePath(self):
        return self.suite.getSourcePath(self.path_in_suite[:-1])


class Format(lit.formats.ShTest):
    def getTestsForPath(self, suite, path, lit_config, config):
        if not path[-1].endswith(".each"):
            yield from super().getTestsForPath(suite, path, lit_config, config)
            return
        text = Path(suite.getSourcePath(path)).read_text()
        for patterns, skipped, chips in re.findall(r"^EACH: (.*?)(?: BUT (.*?))?(?: ON (.*))?$", text, re.M):
            for pattern in patterns.split():
                files = sorted(Path(config.source_root).glob(pattern))
                if not files:
                    lit_config.fatal(f"{path[-1]}: nothing matches {pattern}")
                for file in files:
                    if any(Path(file.stem).match(each) for each in skipped.split()):
                        continue
                    for chip in chips.split() or [""]:
                        name = f"{file.parent.name}-{file.stem}" + (chip and "@" + chip)
                        yield Case(suite, path, config, name, [("%input\\b", str(file)), ("%chip", chip)])

    def execute(self, test, lit_config):
        return lit.TestRunner.executeShTest(test, lit_config, True, getattr(test, "substitutions", []))
