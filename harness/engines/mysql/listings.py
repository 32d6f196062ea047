"""What a clone and a dump both ask of a MySQL database."""

CHARSET = "SELECT @@character_set_database, @@collation_database"

# Each gives a kind and a name for SHOW CREATE, in an order in which they can be made again.
ROUTINES = """
    SELECT routine_type, routine_name FROM information_schema.routines
    WHERE routine_schema = DATABASE() ORDER BY 1, 2"""
TRIGGERS = """
    SELECT 'TRIGGER', trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE()
    ORDER BY event_object_table, event_manipulation, action_timing, action_order"""
EVENTS = "SELECT 'EVENT', event_name FROM information_schema.events WHERE event_schema = DATABASE() ORDER BY 2"
