/* Fills, indexes, joins and sorts a database in memory. */
#include <sqlite3.h>
#include <stdio.h>

static const char script[] =
    "CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, town TEXT);"
    "CREATE TABLE sale (id INTEGER PRIMARY KEY, customer INTEGER, price REAL, note TEXT);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)"
    " INSERT INTO customer SELECT i, printf('name %x', i * 7919), 'town ' || (i % 97) FROM n;"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)"
    " INSERT INTO sale SELECT i, i * 31337 % 50000, i * 13 % 900, hex(i * i) FROM n;"
    "CREATE INDEX sale_by_customer ON sale (customer, price);"
    "SELECT town, sum(price) FROM sale JOIN customer c ON c.id = customer"
    " GROUP BY town ORDER BY 2 DESC LIMIT 1;"
    "UPDATE sale SET price = price * 1.1 WHERE note LIKE '%3531%';"
    "SELECT count(DISTINCT substr(note, 3, 10)) FROM sale;"
    "DELETE FROM sale WHERE customer % 3 = 0;";

static int print_row(void *unused, int count, char **values, char **names) {
    (void)unused, (void)names;
    return puts(values[count - 1]) < 0;
}

int main(void) {
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK ||
        sqlite3_exec(database, script, print_row, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(database));
        return 1;
    }
    return sqlite3_close(database);
}
