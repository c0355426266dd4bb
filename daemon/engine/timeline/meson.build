timeline_sources = files(
  'missing_outlines.c',
  'tile.c',
  'tile_cache.c',
  'tile_encoding.c',
  'tile_kinds.c',
  'zone_drawing.c',
  'zone_tiles.c',
)
timeline_uses = [query_dep]
