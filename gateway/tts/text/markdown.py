"""The one Markdown parser."""

from markdown_it import MarkdownIt

# Words are spoken before their emphasis closes, so its marks are dropped with the other symbols. That also
# keeps the parser from reading 2*3*4 as 234.
PARSER = MarkdownIt("commonmark").enable("table").disable(["emphasis", "reference", "html_block"])

# The parser compiles its rules on first use, which would otherwise delay the first reply.
PARSER.parse("- [`a`](b) <i>")
