"""Who a lead is: records, merges, accounts, ownership and consent."""
