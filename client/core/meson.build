# A folder uses only the folders that are listed before it.
client_sources = files(
  'system/loaded_module.c', 'system/residency.c',
  'system/settings.c', 'system/system.c', 'system/tables.c',
  'unwind/call_frame.c', 'unwind/eh_frame.c', 'unwind/rule_cache.c',
  'unwind/unwind_tables.c', 'unwind/unwinder.c',
  'process/names.c', 'process/pool.c', 'process/process.c', 'process/recent_names.c',
  'process/signature.c', 'process/stack_table.c', 'process/thread_storage.c',
  'connect/connection.c', 'connect/debug_files.c', 'connect/functions.c',
  'connect/hello.c', 'connect/loaded_file.c', 'connect/modules.c',
  'ring/blocks.c', 'ring/budget.c', 'ring/call_zones.c', 'ring/fiber.c',
  'ring/ring.c', 'ring/pending_spans.c',
  'ring/reservation.c', 'ring/thread.c', 'ring/untraced.c', 'ring/zone_stack.c',
  'api/calibration.c', 'api/call_stack.c', 'api/instances.c', 'api/events.c', 'api/operations.c',
  'api/attributes.c', 'api/calls.c', 'api/crash.c',
  'api/fast_retry.c', 'api/new_stack.c', 'api/submit.c', 'api/zones.c',
)
