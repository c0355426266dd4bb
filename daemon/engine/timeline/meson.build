timeline_sources = files(
  'tile.c',
  'tile_cache.c',
  'tile_encoding.c',
  'tile_kinds.c',
  'zone_tiles.c',
)
timeline_uses = [query_dep]
