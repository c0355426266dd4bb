/* The rows that report adds to the shared tables; see all.h. */
ROW_COMMAND(report)
ROW_EXPORTER(svg)
ROW_EXPORTER(html)
