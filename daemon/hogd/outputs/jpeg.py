from hogd.outputs.pictures.jpeg import snapshot as snapshot
