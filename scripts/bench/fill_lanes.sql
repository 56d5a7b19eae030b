-- Queues the deliveries :prefix-:first to :prefix-:last for tomorrow, each to a supplier of its own.
SELECT count(taskwell.submit(json_build_object(
           'id', :'prefix' || '-' || n, 'kind', 'deliver', 'to', 's' || n, 'order_id', 'o' || n,
           'payload', json_build_object('sku', 'A-1'), 'delay', '1d')))
  FROM generate_series(:first, :last) n;
