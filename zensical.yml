# The site's settings. `make docs` gathers the pages and adds the menus: see dalang/reference/site/.
site_name: Dalang
site_description: A small scripting language for neural networks that keep learning
use_directory_urls: false

theme:
  font: false # web fonts would come from another host
  icon:
    logo: lucide/waypoints
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.prune
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: lucide/sun, name: Switch to dark colours }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: lucide/moon, name: Switch to light colours }

extra_css: [docs/site.css]

# Only what the repository's Markdown has too. Others would take `{x}` or `2^3^2` for markup.
markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
