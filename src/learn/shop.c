#include "learn/shop.h"

#include "base/buffer.h"

enum {
    PRODUCTS = 5,
    CUSTOMERS = 4,
    ORDERS_KEPT = 12,
    MIGRATION = SHOP_OPENING - 3
};

static const char tables[] =
    "CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL, city text);"
    "CREATE TABLE products (id integer PRIMARY KEY, name text NOT NULL, price integer, stock "
    "integer);"
    "CREATE TABLE orders (id integer PRIMARY KEY, customer text, status text, amount integer);"
    "CREATE TABLE order_items (id integer PRIMARY KEY, order_id integer, product text, qty "
    "integer);"
    "INSERT INTO customers VALUES (1, 'Harbour Books', 'Leeds'), (2, 'АО Василёк', 'Казань'),"
    " (3, 'Toko Maju', 'Bandung'), (4, '青空商店', NULL);"
    "INSERT INTO products VALUES (1, 'keyboard', 75, 40), (2, 'mouse', 15, 60),"
    " (3, 'monitor', 210, 25), (4, 'cable', 6, 200), (5, 'webcam', 48, 30)";

/* order_items keeps the default, to show what a delete then lacks. */
static const char identities[] =
    "ALTER TABLE orders REPLICA IDENTITY FULL; ALTER TABLE products REPLICA IDENTITY FULL";

/* In `sql`, $o is this round's order, $p and $q are two products, $c is a customer, and $x is the
 * newest order that is old enough to go. */
typedef struct Trade {
    const char *story;
    const char *sql;
} Trade;

static const Trade migration = {"a migration adds orders.carrier",
                                "ALTER TABLE orders ADD COLUMN carrier text"};

static const Trade round_of_trades[] = {
    {"an order is placed",
     "INSERT INTO orders (id, customer, status, amount) SELECT $o, name, 'new',"
     " (SELECT sum(price) FROM products WHERE id IN ($p, $q)) FROM customers WHERE id = $c;"
     "INSERT INTO order_items (id, order_id, product, qty) SELECT $o * 10 + id, $o, name, 1 FROM "
     "products WHERE id IN ($p, $q);"
     "UPDATE products SET stock = stock - 1 WHERE id IN ($p, $q)"},
    {"an order is paid", "UPDATE orders SET status = 'paid' WHERE id = $o"},
    {"an item is cancelled",
     "DELETE FROM order_items WHERE id = $o * 10 + $q;"
     "UPDATE orders SET amount = (SELECT price FROM products WHERE id = $p) WHERE id = $o;"
     "UPDATE products SET stock = stock + 1 WHERE id = $q"},
    {"a product is restocked and repriced",
     "UPDATE products SET stock = stock + 1, price = price + 1 - $o % 2 * 2 WHERE id = $p;"
     "DELETE FROM order_items WHERE order_id <= $x; DELETE FROM orders WHERE id <= $x"},
    {"an order is shipped", "UPDATE orders SET status = 'shipped', carrier = 'post' WHERE id = $o"},
};

static void add_filled(Buffer *out, const char *sql, uint64_t round)
{
    for (; *sql; sql++) {
        if (*sql != '$') {
            buffer_add_char(out, *sql);
            continue;
        }
        sql++;
        uint64_t number = MAX(round, (uint64_t)ORDERS_KEPT) - ORDERS_KEPT;
        if (*sql == 'o')
            number = round + 1;
        else if (*sql == 'p')
            number = round % PRODUCTS + 1;
        else if (*sql == 'q')
            number = (round + 2) % PRODUCTS + 1;
        else if (*sql == 'c')
            number = round % CUSTOMERS + 1;
        buffer_add_number(out, number);
    }
}

bool shop_trade(Lab *lab, uint64_t number, const char **story, Error *error)
{
    /* The first round ships nothing, because its table has no carrier yet. */
    const size_t length = COUNT_OF(round_of_trades);
    uint64_t turn = number + (number >= length - 1) - (number > MIGRATION);
    const Trade *trade = number == MIGRATION ? &migration : &round_of_trades[turn % length];
    Buffer sql = {0};
    buffer_add(&sql, "BEGIN;");
    add_filled(&sql, trade->sql, turn / length);
    buffer_add(&sql, "; COMMIT");
    bool traded = lab_sql(lab, SEAT_SECOND, buffer_string(&sql), NULL, error);
    buffer_free(&sql);
    Error ignored = {0};
    if (lab_in_transaction(lab, SEAT_SECOND))
        lab_sql(lab, SEAT_SECOND, "ROLLBACK", NULL, &ignored);
    error_clear(&ignored);
    *story = trade->story;
    return traded;
}

Lab *shop_open(Engine engine, Error *error)
{
    Lab *lab = lab_open(engine, error);
    Report ignored = {0};
    bool sound = lab && lab_sql(lab, SEAT_SOURCE, tables, NULL, error) &&
                 (engine == ENGINE_SQLITE || lab_sql(lab, SEAT_SOURCE, identities, NULL, error)) &&
                 lab_capture(lab, error) &&
                 lab_perform(lab, &(Task){TASK_SNAPSHOT}, &ignored, error);
    report_free(&ignored);
    const char *story;
    for (uint64_t number = 0; sound && number < SHOP_OPENING; number++)
        sound = shop_trade(lab, number, &story, error);
    if (!sound)
        lab_close(lab);
    return sound ? lab : NULL;
}
