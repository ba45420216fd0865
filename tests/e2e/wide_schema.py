"""A schema as frameworks make them: long names, UUID keys, 40 columns and JSON."""

LINES = ", ".join(f"billing_address_line_{n:02}_normalized text DEFAULT 'Market Street {n}'" for n in range(36))
ITEM, PLAN = "subscriptions_customersubscriptionitem", "subscriptions_customersubscriptionplan"
SETUP = [f"""CREATE TABLE {ITEM} (id uuid PRIMARY KEY, status text DEFAULT 'trialing', {LINES},
             preferences jsonb DEFAULT '{{"theme": "dark", "notify": {{"sms": false, "mail": true}}}}',
             seats integer)""",
         f"CREATE TABLE {PLAN} (id uuid PRIMARY KEY, name text, cents integer)",
         f"ALTER TABLE {ITEM} REPLICA IDENTITY FULL",
         f"INSERT INTO {PLAN} VALUES (md5('p')::uuid, 'Team 👩\u200d💻', 900)"]
WORK = [*(f"INSERT INTO {ITEM} (id) VALUES (md5('{n}')::uuid)" for n in range(8)),
        f"UPDATE {ITEM} SET billing_address_line_17_normalized = 'Harbour Road 5' WHERE id = md5('1')::uuid",
        f"UPDATE {ITEM} SET preferences = jsonb_set(preferences, '{{notify,sms}}', 'true') WHERE id = md5('1')::uuid",
        f"UPDATE {PLAN} SET cents = 1200", f"UPDATE {ITEM} SET status = 'active'",
        f"DELETE FROM {ITEM} WHERE id = md5('2')::uuid"]
