"""The fusions of plugin_custom_ops: patterns that become one vendor operator each."""
