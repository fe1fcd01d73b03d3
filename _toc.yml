format: jb-book
root: book/welcome
parts:
  - caption: Before you start
    chapters:
      - file: book/setup
      - file: book/notation
  - caption: "Part I: The layer"
    chapters:
      - glob: notebooks/0[1-6]-*
  - caption: Reference
    chapters:
      - file: book/claims
      - file: book/references
      - file: book/api
