# `make docs` builds the manual into ./site. Any broken link or anchor fails the build.
site_name: ros2_vistars
strict: true
use_directory_urls: false
exclude_docs: "/*.py\n__pycache__/"
validation:
  anchors: warn
  omitted_files: warn
hooks: [docs/site_hooks.py]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 2
            members_order: source
            show_if_no_docstring: true
            filters: ["!^_", "^__init__$"]
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.superfences:
      custom_fences:
        - {name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format ""}
nav:
  - Home: index.md
  - Tutorials:
      - tutorials/first_drive.md
      - tutorials/errands.md
      - tutorials/experiment.md
  - How to:
      - robot.md
      - calibration.md
      - porting.md
      - simulators.md
      - worlds.md
      - recordings.md
      - events.md
      - routes.md
      - targets.md
      - plugins.md
  - The models:
      - models.md
      - heading.md
      - floor.md
      - published.md
      - mushroom_body.md
      - detectors.md
      - glossary.md
  - Reference:
      - settings.md
      - ros.md
      - topics.md
      - nav2.md
      - doctor.md
      - api.md
      - architecture.md
  - Evidence:
      - benchmarks.md
      - ablation.md
      - limits.md
      - Changelog: CHANGELOG.md
