# Loaded on first use: its dozens of libraries would slow the start of every command.
curl_headers = dependency('libcurl').partial_dependency(compile_args: true, includes: true)
fleet_sources = files(
  'clickhouse/checkpoints.c',
  'clickhouse/clickhouse.c',
  'clickhouse/coverage.c',
  'clickhouse/credentials.c',
  'clickhouse/fleet.c',
  'clickhouse/selection.c',
  'clickhouse/sender.c',
  'clickhouse/ship_store.c',
  'clickhouse/ship_windows.c',
  'clickhouse/ship_zones.c',
  'clickhouse/tables.c',
  'clickhouse/totals.c',
  'clickhouse/upload.c',
  'common/http.c',
)
fleet_uses = [diff_dep, zlib_dep, curl_headers]
