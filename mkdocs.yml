site_name: veilcam
site_description: Cameras that see what happens, and an audit of whether they also see who.
site_dir: build/manual
strict: true

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false # web fonts would come from the network
  icon:
    logo: material/blur
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }

plugins: [search, offline]
hooks: [tools/manual_hook.py]
extra_css: [assets/tables.css]
extra:
  generator: false
  # The hook writes this. Its name stops the offline plugin from adding a script from the network.
  polyfills: [assets/iframe-worker-substitute.js]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/optic.md
      - tutorials/embeddings.md
      - tutorials/alert.md
  - Guide:
      - Measuring leakage:
          - guide/verdicts.md
          - guide/audit.md
          - guide/harden.md
      - Comparing optics:
          - guide/study.md
          - guide/data.md
          - guide/render.md
          - guide/optics.md
          - guide/calibrate.md
          - guide/reconstruct.md
          - guide/models.md
          - guide/scaling.md
          - guide/outputs.md
      - Monitoring a room:
          - guide/watch.md
          - guide/alerts.md
          - guide/starter.md
  - Results: results.md
  - Papers: papers.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/options.md
      - reference/optics.md
      - reference/models.md
      - reference/attackers.md
      - reference/methods.md
      - reference/formats.md
  - Glossary: glossary.md
